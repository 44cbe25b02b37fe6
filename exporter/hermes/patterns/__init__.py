"""Every line of Hermes's logs that we rely on, a file per subject. A test finds each in the engines that it claims."""
