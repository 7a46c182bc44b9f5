import simstudy


def weighted(data, fits):
    if data.a[0] == 1:
        raise simstudy.FitError("the first row is treated")
    g = fits.g()
    return (data.y * (data.a / g - (1 - data.a) / (1 - g))).mean()
