"""The settings of both programs: their shape (`schema`), their values (`values`) and their reading (`load`)."""
