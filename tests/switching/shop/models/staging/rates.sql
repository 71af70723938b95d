select * from read_json('data/rates.jsonl')
