"""Find damage hidden inside a part from what a camera sees on its surface."""
