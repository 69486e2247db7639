"""Registration of a camera image to the twin."""
