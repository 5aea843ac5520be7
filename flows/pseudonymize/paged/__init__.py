"""PDFs and pictures. Each page is drawn anew as a picture, so nothing that lay under or behind it stays."""
