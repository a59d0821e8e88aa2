"""Figures and tables, from data frames and tensors."""
