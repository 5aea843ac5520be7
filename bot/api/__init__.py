"""The HTTP front end, for programs. It only translates, and knows no particular flow."""
