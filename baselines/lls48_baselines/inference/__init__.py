"""Apply trained models to a dataset, to a video file, or to one frame for Grad-CAM."""
