"""From boundaries to answers: closed regions, sub-pixel contours and their measurements."""
