"""Present datasets, results and comparisons as text, HTML and figures."""
