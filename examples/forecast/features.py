"""What the model is given, in training and in scoring alike."""

FEATURES = ["temp", "last_temp", "dew_point", "pressure"]
