subdir('tools')
subdir('unit')
subdir('fuzz')
subdir('guest')
