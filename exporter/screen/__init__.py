"""What a source words its lines with. The bridge loads it, and the exporter never does."""
