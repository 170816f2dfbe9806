# One cmocka program per name, from NAME.c. tests/test_unit.py runs them all.
cmocka = dependency('cmocka')
foreach name : [
  'test_columns',
  'test_deep_trees',
  'test_identities',
]
  executable(name, name + '.c', dependencies: [core, cmocka])
endforeach
