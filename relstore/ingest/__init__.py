"""Files and frames in, checked tables out: `formats` reads them, and `tidy` says what their columns mean."""
