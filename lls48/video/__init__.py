"""Decode frames and clips from video files with the system's ffmpeg."""
