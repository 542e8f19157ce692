# The paper's datasets and models with our defaults: samples of whole users, full ranking, three
# seeds, and training to convergence. Pop is the yardstick.

datasets: [ml-100k, lastfm-100k, book-100k]
models: [Pop, ItemKNN, NNCF, DMF, NeuMF, LightGCN, NGCF, SGL, DGCF]
k: [10, 5, 15]
