"""Typed attribute values: how they are typed in, and what each family of formats can hold."""
