"""A quote that is worked out once, and again only when something it rests on has moved."""

from stilltrue_client import Stilltrue

store = Stilltrue()


@store.tool(kind="shipping.rate")
def pallet_rate(carrier: str) -> int:
    print(f"asking {carrier}")
    return 310


@store.derived()
def quote(pallets: int) -> int:
    print("working it out")
    surcharge: int = store.lookup("fuel", "surcharge").value
    return pallets * pallet_rate("norda") + surcharge


store.write("fuel", "surcharge", 20)
print(quote(2))
print(quote(2))

store.write("fuel", "surcharge", 35)
print(quote(2))
