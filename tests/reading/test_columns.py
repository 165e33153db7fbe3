"""Which column plays which role, and what an unclear table is refused with."""

import pandas as pd
import pytest

import experiments
from linkprob import InputError

TRIPLES = "fox\thunts\thare\nhare\teats\tkale\nfox\tmeets\towl\nowl\thunts\thare\n"
CONTACTS = "20 1611 1702\n20 1702 1803\n60 1611 1803\n80 1803 1904\n"
RATED = "1,2,4,1300000000\n2,3,-1,1300000500\n1,3,2,1300000900\n"
LABELLED = "from,to,label\na,b,1\nb,c,1\na,c,0\n"
SIGNED = "% sym signed\n1 2 1\n2 3 -1\n"


@pytest.mark.parametrize(
    "text, cause, way_out, expected",
    [
        (TRIPLES, "--relation", {"columns": {"relation": 2}, "directed": True},
         {"fox>hare hunts", "hare>kale eats", "fox>owl meets", "owl>hare hunts"}),
        (CONTACTS, "--time", {"columns": {"time": 1}}, {"1611-1702", "1702-1803", "1611-1803", "1803-1904"}),
        ("20 7 8\n40 8 9\n", "--time", {"columns": {"time": "1"}}, {"7-8", "8-9"}),
        (RATED, "--time", {"columns": {"time": 4}}, {"1-2", "2-3", "1-3"}),
        (LABELLED, "--value label", {"columns": {"value": "label"}}, {"a-b", "b-c"}),
        (LABELLED, "--ignore label", {"ignore": ["label"]}, {"a-b", "b-c", "a-c"}),
        (SIGNED, "--ignore weight", {"ignore": "weight"}, {"1-2", "2-3"}),
        (SIGNED, "--relation weight", {"columns": {"relation": "weight"}}, {"1-2 1", "2-3 -1"}),
        ("boss,aide\nann,bo\nbo,cy\n", "--source", {"columns": {"source": "aide"}}, {"ann-bo", "bo-cy"}),
        ("who,e1,e2,e3,e4\nann,2,0,0,0\nbo,0,0,3,0\n", "--bipartite", {"bipartite": True}, {"ann>e1", "bo>e3"}),
        (",a,b,c\na,0,1,0\nb,1,0,0\nC,1,0,0\n", "'C'.*--no-bipartite", {"bipartite": False}, {"a>b", "b>a", "C>a"}),
    ],
)  # fmt: skip
def test_following_a_message_gives_the_right_graph(read, links_of, text, cause, way_out, expected):
    with pytest.raises(InputError, match=cause):
        read(text)
    assert links_of(read(text, **way_out)) == expected


def test_an_unclear_table_is_shown_with_numbered_columns(read):
    with pytest.raises(InputError, match=r"\n  1 +2 +3\n  fox +hunts +hare\n  hare +eats +kale"):
        read(TRIPLES)


def test_naming_one_column_leaves_the_others_their_roles(read):
    graph = read(RATED, columns={"time": 4})
    assert graph.time[0] == 1_300_000_000 and graph.origin.unused == ("3",)


def test_no_column_gets_two_roles(read):
    with pytest.raises(InputError, match="both the target and the relation"):
        read(TRIPLES, columns={"target": 2, "relation": "2"})


@pytest.mark.parametrize(
    "text, kind, expected",
    [
        (
            "source,target,type\na,b,eats\na,b,fears\nb,c,eats\n",
            "undirected",
            {"a-b eats", "a-b fears", "b-c eats"},
        ),
        ("gene1 gene2 score\nX Y 5\nY X 5\nY Z 7\nZ Y 7\n", "undirected", {"X-Y", "Y-Z"}),
        ("source_page,target_page\nx,y\ny,z\n", "undirected", {"x-y", "y-z"}),
        ("gene1 gene2\ngene2 gene3\n", "undirected", {"gene1-gene2", "gene2-gene3"}),
        ("source,target\nKai Oda,b\nKai\u00a0Oda,c\nb,c\n", "undirected", {"Kai Oda-b", "Kai Oda-c", "b-c"}),
        ("source,target\n1,2.0\n2,3.0\n", "undirected", {"1-2", "2-3"}),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "d"\n', "undirected", {"a-b", "b-c", "c-d"}),
        ("a b {'weight': 2.5, 'hue': 'dark red'}\nb c {}\n", "undirected", {"a-b", "b-c"}),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", "directed", {"a>b", "b>c", "c>b"}),
        ("% asym unweighted\n% 3 3 3\n1 2\n2 1\n2 3\n", "directed", {"1>2", "2>1", "2>3"}),
        ("# Directed graph: x\n# FromNodeId\tToNodeId\n2\t1\n1\t3\n", "directed", {"2>1", "1>3"}),
        ("% bip unweighted\n1 1\n2 1\n", "two-mode", {"1>1", "2>1"}),
        ("source,target\nzoe,bar\nzoe,gym\nmax,gym\n", "two-mode", {"zoe>bar", "zoe>gym", "max>gym"}),
        (",x,y,z\nx,0,1,0\ny,1,0,1\nz,0,1,0\n", "undirected", {"x-y", "y-z"}),
        ("x y z\nx 0 1 0\ny 0 0 1\nz 0 0 0\n", "directed", {"x>y", "y>z"}),
        ("x,y,z\n0,1,0\n1,0,1\n0,1,0\n", "undirected", {"x-y", "y-z"}),
        (",1,2,3\n1,,,\n2,4,,\n3,0,2,\n", "undirected", {"1-2", "2-3"}),
        ("0 1 0\n1 0 1\n0 1 0\n", "undirected", {"1-2", "2-3"}),
        ("\tD01\tD02\tD04\np\t1\t\t\nq\t\t1\t1\n", "two-mode", {"p>D01", "q>D02", "q>D04"}),
    ],
)
def test_what_a_table_declares_is_used(read, links_of, text, kind, expected):
    graph = read(text)
    assert (graph.kind, links_of(graph)) == (kind, expected)


@pytest.mark.parametrize(
    "text",
    [
        "userId,movieId,rating,timestamp\n1,1,2.5,5\n2,1,4.0,6\n1,2,1.0,9\n",
        "1::1::4::5\n2::1::3.5::6\n1::2::1::9\n",
        "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
        "1,1,5.0,0,.1,.2,.3\n2,1,6.0,1,.4,.5,.6\n1,2,9.0,0,.7,.8,.9\n",
    ],
)
def test_users_and_items_with_the_same_ids(read, links_of, text):
    graph = read(text)
    assert links_of(graph) == {"1>1", "2>1", "1>2"} and list(graph.time) == [5, 6, 9]


@pytest.mark.parametrize(
    "first, second",
    [
        ("<[2001.0, 2004.0, 2006.0]>", "<[2002.0]>"),
        ("<[2001, 2003]; [2004, 2005); [2006, Infinity]>", "<[2002, 2009]>"),
    ],
)
def test_gephi_times_and_labels(read, tmp_path, first, second):
    (tmp_path / "nodes.csv").write_text("Id,Label\n0,Kai\n1,Mia\n2,Tor\n")
    text = f'Source,Target,Type,Id,Label,timeset,Weight\n0,1,Directed,0,,"{first}",1\n2,1,Directed,1,,"{second}",1\n'
    graph = read(text, nodes=tmp_path / "nodes.csv")
    assert graph.directed and list(graph.time) == [2001, 2004, 2006, 2002]
    assert list(graph.labels) == ["Kai", "Mia", "Tor"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ('authors,title\nA B; C D,"Rust\nE F; G H,Salt\nA B; E F,A 2" bolt\n', "row 2: a quotation mark"),
        ("PT,AU,PY,PY\nJ,A B; C D,2001,2002\n", "two columns are called 'PY'"),
        ("source,target\n1.15292E+18,5\n5,6\n", "row 2.*rounded"),
        (",a,b,c\na,0,1,0\nb,1,0,x\nc,0,1,0\n", "row 3, column 'c'"),
    ],
)
def test_damage_that_would_change_the_graph_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "text, name, format_name",
    [
        ("DL N=3 FORMAT=EDGELIST1\nDATA:\n1 2\n2 3\n", "graph.txt", "UCINET DL"),
        ("digraph G {\n a -> b;\n}\n", "graph.txt", "Graphviz DOT"),
        ('{"nodes": [], "links": []}', "graph.txt", "JSON"),
        ('<?xml version="1.0"?>\n<PubmedArticleSet/>', "result.xml", "XML"),
        ("%0 Journal Article\n%A Oda, K\n", "citation.txt", "EndNote"),
        (b"PK\x03\x04\x00\x00", "graphs.bin", "an archive"),
        ("1 2 3\n2 3\n", "graph.adjlist", "an adjacency list"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(read, text, name, format_name):
    with pytest.raises(InputError, match=f"this is {format_name}") as error:
        read(text, name)
    assert "quot" not in str(error.value)


def test_several_recipients_in_one_cell_are_refused():
    mails = pd.DataFrame({"From": ["a@x.org", "b@x.org"], "To": ["b@x.org", "a@x.org; Cy <c@x.org>"]})
    with pytest.raises(InputError, match=r"'To'.*several addresses"):
        experiments.load(mails)
