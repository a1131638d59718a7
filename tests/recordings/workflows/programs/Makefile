all: model0.pt model1.pt model2.pt

model%.pt:
	python fit.py $*
