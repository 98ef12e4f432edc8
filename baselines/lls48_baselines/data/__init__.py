"""The inputs of training and inference: frames, labels, data splits and augmentation."""
