"""Rendezvous (RDV), and Rendezvous in Time (RiT)."""
