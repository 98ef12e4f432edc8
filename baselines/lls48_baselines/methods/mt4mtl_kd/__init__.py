"""MT4MTL-KD: a teacher for each component, distilled into one small student."""
