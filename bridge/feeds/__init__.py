"""From metrics, wherever they come from, to one typed snapshot."""
