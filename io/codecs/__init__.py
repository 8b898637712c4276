"""Codecs: what each is (`catalog`), what runs it (`stages` and its kin), and their chain (`pipeline`)."""
