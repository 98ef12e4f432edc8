"""CurConMix and CurConMix+ (Jeon et al.)."""
