"""`advgeo harden`."""

import argparse
from typing import Any

HELP = "run the DMAT paper on your own images, and write the weights and their Table 5"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--images", required=True, help="a folder with a folder for each class")
    add("--out", required=True, help="a new folder, or an earlier run's to resume")
    add(
        "--methods",
        nargs="+",
        action="extend",
        help="beside Normal and AT: DMAT (the default), TRADES, TRADES-DMAT, OM-AT-PGD, "
        "OM-AT-FGSM or Random-latent",
    )
    add("--epsilon", help="the L-infinity budget in training and scoring (default: 4/255)")

    add = parser.add_argument_group("your own networks").add_argument
    add("--generator", help="module:function; default: train a StyleGAN")
    add("--generator-weights", help="a safetensors or state-dict file")
    add("--latent-shape", nargs="+", type=int, help="of the generator's standard normal latents")
    add("--model", help="module:function, taking RGB in [0, 1]; default: a small ResNet")
    add("--weights", help="to start each method from")


def run(out: str, **arguments: Any) -> int:
    from advgeo.harden import harden  # slow to import

    print(harden(out=out, **arguments))
    print(f"\nThe weights and table5.csv are in {out}. Look at projections.png there.")
    return 0
