"""Convert raw recordings into an unlabeled dataset of short clips. See `pipeline.cut_clips`."""
