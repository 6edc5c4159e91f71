"""Store a table, flip a fifth of the stored bits, and ask questions. Usage: records.py [model|rtl]"""

import sys
from pathlib import Path

from hyperloom.files import read_table
from hyperloom.model import RowStore, SuperposedStore
from hyperloom.sim import open_backend

table = read_table(Path(__file__).with_name("people.csv"))
machine = SuperposedStore.machine(len(table.rows), len(table.fields), ber=0.2)
backend = open_backend(sys.argv[1] if sys.argv[1:] else "model", machine)

rows = RowStore(table.fields, table.rows, backend, ber=0.2)
print("Students:", rows.query({"Occupation": "Student"}, "Name"))
print("Students in the UK:", rows.query({"Occupation": "Student", "Country": "UK"}, "Name"))
print("Students in the USA:", rows.query({"Occupation": "Student", "Country": "USA"}, "Name"))

one_vector = SuperposedStore(table.fields, table.rows, backend, ber=0.2)
print("Chandler's occupation:", one_vector.query({"Name": "Chandler"}, "Occupation"))
