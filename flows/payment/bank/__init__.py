"""The banks' formats: files of transfers, statements and QR codes."""
