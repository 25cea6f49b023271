module echo { }
