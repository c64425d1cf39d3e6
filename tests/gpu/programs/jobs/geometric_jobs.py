"""Graph networks from torch-geometric. Some nodes have no edges, so empty neighbourhoods occur."""

import torch
import torch.nn.functional as F
from torch_geometric.nn import GAT, GCN, GraphSAGE, global_max_pool
from torch_jobs import train

GRAPHS, NODES, LINKED_NODES, FEATURES, CLASSES = 4, 25, 22, 16, 5


def make_batch():
    edges = torch.cat([torch.randint(LINKED_NODES, (2, 60)) + NODES * i for i in range(GRAPHS)], dim=1)
    return {
        "x": torch.randn(GRAPHS * NODES, FEATURES),
        "edges": edges,
        "graph": torch.arange(GRAPHS).repeat_interleave(NODES),
        "node_labels": torch.randint(CLASSES, (GRAPHS * NODES,)),
        "graph_labels": torch.randint(CLASSES, (GRAPHS,)),
    }


def node_loss(model, batch):
    return F.cross_entropy(model(batch["x"], batch["edges"]), batch["node_labels"])


def graph_loss(model, batch):
    return F.cross_entropy(global_max_pool(model(batch["x"], batch["edges"]), batch["graph"]), batch["graph_labels"])


def gcn(precision):
    return train(GCN(FEATURES, 32, 2, CLASSES, dropout=0.2), make_batch, node_loss, precision)


def gat(precision):
    return train(GAT(FEATURES, 32, 2, CLASSES, dropout=0.2, heads=4), make_batch, node_loss, precision)


def scatter_max(precision):
    return train(GraphSAGE(FEATURES, 32, 2, CLASSES, aggr="max"), make_batch, graph_loss, precision)
