source: loader
