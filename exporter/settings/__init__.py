"""The settings of both programs: their shape, their values, and the text that people typed."""
