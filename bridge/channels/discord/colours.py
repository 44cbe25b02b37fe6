"""The colours of an embed's edge."""

GREEN = 0x2ECC71
YELLOW = 0xF1C40F
RED = 0xE74C3C
BLUE = 0x3498DB
GREY = 0x95A5A6
