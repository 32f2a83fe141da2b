"""From a judged run to where it fails, and to confirmed causes."""
