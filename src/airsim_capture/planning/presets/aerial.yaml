# A drone's views, out to about 10 px at the default camera. Copy this file, change it, and pass it as --preset.
name: aerial
cameras: 4                  # views take turns among them; a match counts only across cameras
distance_m: [6, 150]        # drawn evenly on a log scale; all other spans are drawn evenly
elevation_deg: [10, 90]
sun_elevation_deg: [25, 75]
overcast: [0, 1]            # 0 is full sun, 1 has no shadows
activities: {walk: 7, stand: 2, phone: 1}
