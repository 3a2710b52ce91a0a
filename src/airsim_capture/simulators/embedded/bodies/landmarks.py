"""Heights in metres on the standard figure. Everyone is built at this size, then scaled to their own height."""

ANKLE = 0.075
KNEE = 0.47
CROTCH = 0.79
HIP = 0.89
WAIST = 1.04
CHEST = 1.25
SHOULDER = 1.355
NECK = 1.445
CHIN = 1.474
EYES = 1.585
CROWN = 1.70

ELBOW = 1.11
WRIST = 0.865
FINGERTIPS = 0.71
