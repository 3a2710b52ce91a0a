# Security cameras and a person detector. Each camera draws its settings from these spans.
# A key that is left out changes nothing, and one number stands for both ends.
exposure_stops: [-0.9, 0.6]
warmth: [-0.09, 0.07]         # red gains this share, and blue loses it
tint: [-0.04, 0.04]           # green gains this share
saturation: [0.55, 1.15]
gamma: [0.8, 1.25]            # above 1 darkens the middle tones
black_level: [0, 0.14]
white_level: [0.85, 1]
blur_px: [0.4, 1.3]           # the deviation of a Gaussian
motion_px: [0, 2.5]
sharpen: [0, 0.7]
noise: [0.5, 4]               # its deviation, in levels of 255
jpeg_quality: [35, 90]        # 100 leaves compression out
box_margin: [-0.04, 0.04]     # every edge moves outward by this share of the side
box_jitter: 0.035             # the deviation of each edge
box_cut_off: 0.08             # the share of boxes that lose the legs or the head
drift: 0.3                    # 0 keeps a camera's settings for all its pictures, 1 draws them anew for each
