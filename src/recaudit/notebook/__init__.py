"""The audit of frames that are already in memory: `recaudit.audit` and its kin."""
