"""Sample screens: made-up homes, read by the real exporter and worded by the real screen."""
