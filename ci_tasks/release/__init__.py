"""The tag, the notes and the files of a release."""
