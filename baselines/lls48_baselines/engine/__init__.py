"""The engine: it runs any stage, and knows no method."""
