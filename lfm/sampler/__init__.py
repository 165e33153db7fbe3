"""The Gibbs sampler. `chain` composes the moves; the other modules hold one move or one likelihood each."""
