"""Reading invoices. The reader's libraries are large, so only a process that calls it loads them."""

from flows.bounds import Limits
lazy from flows.payment.reading.invoices.reader import MAX_FILE_MB, read_invoice

__all__ = ["LIMITS", "MAX_FILE_MB", "read_invoice"]

LIMITS = Limits(time_s=180, memory_mb=1000)  # a photo of 64 megapixels takes 700
