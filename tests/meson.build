subdir('unit')
subdir('fuzz')
subdir('guest')
