tuning: {size: 1}
