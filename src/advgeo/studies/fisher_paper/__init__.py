"""The experiments of Naddeo, Bouaynaya and Shterenberg."""
