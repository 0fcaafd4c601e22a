"""What a photo's file and pixels show."""
