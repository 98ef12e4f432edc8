"""TERL: contrastive learning on the tail triplets of each frame, then a temporal pyramid."""
