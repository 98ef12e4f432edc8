"""Post-processing of logits: probabilities, temporal smoothing and HMM decoding."""
